"""Objectives, schedules, the pmap step and the loop."""

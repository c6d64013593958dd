"""The priors that `sample` and `resample` draw from, behind one interface."""

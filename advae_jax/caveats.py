"""What a reader must know before trusting a set of scores."""

from advae_jax.metrics import SIDES, Metrics, Scores

COLLAPSED_KL = 1.0  # nats a sentence
SMALL_GAP = 0.1
POOR_SWAPS = {"subj": 0.4, "verb": 0.3}  # clean rates under which a role's edits mostly fail
ENOUGH_SWAPS = 20
SUPERVISED = (
    "This model is supervised: a parser cut its phrases, or it had other labels or pretrained "
    "weights. Scores from the parser that taught it flatter it."
)


def ramp_caveat(steps: int, ramp_end: int) -> str | None:
    if steps >= ramp_end:
        return None
    return (
        f"At step {steps:,} the KL ramp isn't over; it ends at {ramp_end:,}. The model is then an "
        "autoencoder with no usable prior. Raise train.steps, or shorten train.ramp_steps."
    )


def role_caveats(decoder: Scores, role: str) -> list[str]:
    """Why editing `role` through its variable may do something else."""
    variable, gap = decoder["variable"][role], decoder["gap"][role]
    if variable is None:
        return []
    notes = []
    holders = [name for name, index in decoder["variable"].items() if index == variable]
    if len(holders) > 1:
        notes.append(f"{' and '.join(holders)} share z{variable}.")
    if gap is not None and gap < SMALL_GAP:
        notes.append(f"{role} has a small gap ({gap:.2f}): other variables move it about as much.")
    return notes


def _role_problems(metrics: Metrics) -> list[str]:
    notes, swaps = [], metrics["swap"]
    remedy = "More text may help, and so may --config=guided, which is supervised."
    if metrics["supervised"]:
        remedy = "The text may be fragments, or not English."
    elif not metrics["phrases"]:
        remedy = "--config=advae, which has a variable for each phrase, does better."
    if poor := [
        f"{swaps[role]['clean']:.0%} of {role} swaps"
        for role, least in POOR_SWAPS.items()
        if swaps[role]["cases"] >= ENOUGH_SWAPS and (swaps[role]["clean"] or 0) < least
    ]:
        notes.append(f"Swaps mostly don't work: only {' and '.join(poor)} are clean. {remedy}")
    held = metrics["decoder"]["variable"]
    if metrics.get("frame"):
        if astray := [role for own, role in enumerate(held) if held[role] not in (own, None)]:
            notes.append(
                f"Another variable moves {' and '.join(astray)} most, and the swap rates are of "
                "that one. An edit by a role's name uses the role's own variable."
            )
        return notes
    for variable in sorted({v for v in held.values() if v is not None}):
        if len(roles := [role for role in held if held[role] == variable]) > 1:
            notes.append(
                f"{' and '.join(roles)} share z{variable}, so a latent edit of one moves the "
                f"other. {'Text edits keep them apart.' if metrics['phrases'] else remedy}"
            )
    return notes


def score_caveats(metrics: Metrics) -> list[str]:
    notes = [SUPERVISED] * metrics["supervised"]
    if unfinished := ramp_caveat(metrics["step"], metrics["ramp_end"]):
        notes.append(unfinished)
    if metrics["data"]["synthetic"]:
        notes.append(
            "This model learned a synthetic corpus. Its scores say little about real text."
        )
    if share := metrics.get("in_training"):
        notes.append(
            f"{round(share * metrics['sentences']):,} of the {metrics['sentences']:,} evaluated "
            f"sentences ({100 * share:.3g}%) are also in the training text, which flatters the "
            "scores. Remove them from one of the two."
        )
    samples, kl = metrics["samples"], metrics["likelihood"]["kl"]
    if kl < COLLAPSED_KL or (samples["count"] >= 20 and samples["distinct"] <= 0.05):
        notes.append(
            f"The model has collapsed, or has barely trained: KL is {kl:.2f} nats and "
            f"{samples['distinct']:.1%} of its samples are distinct. Sentences hardly depend on "
            "z, so its scores don't measure separation. Train for longer, or lower train.beta."
        )
    notes += _role_problems(metrics)
    if samples["empty"] > 0.05:
        notes.append(f"{samples['empty']:.0%} of the generated sentences are empty.")
    if metrics["encoder"] is None:
        notes.append(
            "There are no encoder scores: they are read from each variable's attention to the "
            "sentence, and this model's variables have none."
        )
    for side, where in zip(SIDES, ("evaluated", "generated"), strict=True):
        if (scores := metrics[side]) and (roles := scores["undefined"]):
            cause = (
                f"too few {where} sentences have it"
                if metrics["num_variables"] > 1
                else "one variable"
            )
            notes.append(
                f"The {side} gap of {', '.join(roles)} is undefined ({cause}). D leaves it out, "
                "and can't be compared with a D over all four roles."
            )
    if metrics["unknown_rate"] > 0.1:
        notes.append(
            f"The model doesn't know {metrics['unknown_rate']:.0%} of the evaluated words."
        )
    if metrics["too_long"]:
        notes.append(f"{metrics['too_long']:,} sentences were too long and were left out.")
    return notes

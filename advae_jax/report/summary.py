"""The report's tables of scores and examples."""

from collections.abc import Sequence
from typing import Any

from advae_jax.evaluation.decoder import Pair
from advae_jax.evaluation.swaps import Swap
from advae_jax.metrics import SWAP_KINDS, Metrics, Scores
from advae_jax.syntax.roles import ROLE_NAMES, ROLES
from advae_jax.tables import Cell, Table, changes, number

UNTRAINED_WITH_PHRASES = (
    "The untrained network has the fitted phrase cutter, which alone gives a high D_enc. "
    "If it never leaves its first phrase, one variable writes all: a high D_dec with an N_dec of 1."
)
SWAP_NAMES = {"latent": "latent", "splice": "splice", "faithful": "text edit"}
PRIOR_NAMES = {"context": "context (T5 proposes)"}
T5_PROPOSES = (
    "With the context prior T5, a pretrained language model, proposes each phrase, and this model "
    "only encodes it. That fit is T5's, not this model's."
)
VERB_NAMES = {
    "auxiliary": "be, have and do follow",
    "regular": "other verbs follow (“walk”, “walks”)",
    "I": "the verb follows to or from “I”",
}
FLUENCY_NAMES = {
    "real": "held-out text",
    "reconstructions": "reconstructions",
    "samples": "samples, standard prior",
    "samples_learned": "samples, learned prior",
    "resamples": "resamples, standard prior",
    "resamples_learned": "resamples, learned prior, no unknown words",
    "swaps": "swaps, latent",
    "interpolations": "midpoints of two sentences",
}


def role_table(metrics: Metrics) -> Table:
    def cells(scores: Scores | None, role: str) -> list[str]:
        if scores is None:
            return ["no attention", "", ""]
        variable, gap = scores["variable"][role], scores["gap"][role]
        if variable is None:
            return ["none", number(gap), ""]
        certainty = f"{scores['certainty'][role]:.0%}"
        return [f"z{variable}", number(gap, scores["gap_interval"][role]), certainty]

    headers = [
        "role",
        "read by",
        "encoder gap",
        "certainty",
        "moved by",
        "decoder gap",
        "certainty",
    ]
    rows = [
        [f"{name} ({r})", *cells(metrics["encoder"], r), *cells(metrics["decoder"], r)]
        for r, name in ROLE_NAMES.items()
    ]
    return Table(headers, rows)


def score_table(metrics: Metrics) -> Table:
    def cells(scores: Scores | None) -> list[str]:
        if scores is None:
            return ["n/a", "n/a"]
        missing = f" without {', '.join(scores['undefined'])}" if scores["undefined"] else ""
        total = number(scores["D"], scores["D_interval"])
        return [total + (missing if scores["D"] is not None else ""), number(scores["N"], digits=0)]

    untrained = metrics["untrained"]
    sides: dict[str, tuple[Scores | None, Scores | None]] = {
        "this model": (metrics["encoder"], metrics["decoder"]),
        "position baseline": (metrics["position_baseline"], None),
        "same network, untrained": (untrained["encoder"], untrained["decoder"]),
    }
    if learned := metrics.get("decoder_learned_prior"):
        sides["this model, learned prior"] = None, learned
    if true := metrics.get("true_spans"):
        sides["this model, true spans"] = true["encoder"], None
        sides["position baseline, true spans"] = true["position_baseline"], None
    rows = [[name, *cells(encoder), *cells(decoder)] for name, (encoder, decoder) in sides.items()]
    corner = "synthetic corpus" if metrics["data"]["synthetic"] else ""
    notes = [UNTRAINED_WITH_PHRASES] if metrics.get("phrases") else []
    return Table([corner, "D_enc", "N_enc", "D_dec", "N_dec"], rows, notes)


def context_table(metrics: Metrics) -> Table:
    """D rises when a model has fewer variables or carries less, so these stand beside it."""
    fit, rebuilt, samples = metrics["likelihood"], metrics["reconstruction"], metrics["samples"]
    rows = {
        "variables": str(metrics["num_variables"]),
        "vocabulary": f"{metrics['vocabulary_size']:,}",
        "reconstruction NLL": f"{number(fit['nll'])} nats a sentence",
        "KL": f"{number(fit['kl'])} nats a sentence",
        "KL of each level": ", ".join(map(number, fit["kl_per_level"])),
        "KL of each variable": ", ".join(number(kl, digits=1) for kl in fit["kl_per_variable"]),
        "rebuilt word for word": number(rebuilt["exact"], rebuilt["exact_interval"]),
        "distinct samples": number(samples["distinct"]),
        "unknown words in the evaluated text": number(metrics["unknown_rate"], digits=3),
        "unknown words in samples": number(samples["unknown_rate"], digits=3),
    }
    if count := fit["importance_samples"]:
        rows["perplexity, at most"] = f"{number(fit['perplexity_bound'])} ({count} samples)"
    if (information := fit["mutual_information"]) is not None:
        limit = f"the estimator stops at {number(fit['mutual_information_ceiling'])}"
        rows["mutual information, at least"] = f"{number(information)} nats ({limit})"
        rows["active units"] = f"{fit['active_units']} of {fit['units']}"
    if true := metrics.get("true_spans"):
        shares = (f"{role} {share:.2f}" for role, share in true["parser_agreement"].items())
        rows["parser agrees with the true span"] = ", ".join(shares)
    return Table(["measure", "value"], list(rows.items()))


def swap_rate_table(
    metrics: Metrics,
    measures: Sequence[str] = ("transfer", "clean"),
    kinds: Sequence[str] = ("latent", "splice"),
) -> Table:
    """A row for each kind of swap and each measure. Faithful ones aren't the model's, so ask for
    them alone. The first kind's pairs are counted.
    """
    found: Any = metrics
    rows, agreement = [], found["agreement"]
    for kind, rates in ((k, found[SWAP_KINDS[k]]) for k in kinds if found[SWAP_KINDS[k]]):
        agreed = number(agreement[kind], agreement[f"{kind}_interval"])
        for measure in measures:
            cells = (number(rates[r][measure], rates[r][f"{measure}_interval"]) for r in ROLES)
            rows.append([f"{SWAP_NAMES[kind]}, {measure}", *cells, agreed * (measure == "clean")])
    cases = [*(found[SWAP_KINDS[kinds[0]]][role]["cases"] for role in ROLES), agreement["cases"]]
    rows.append(["pairs", *(f"{count:,}" for count in cases)])
    return Table(["swap", *ROLES, "agreement"], rows)


def agreement_table(metrics: Metrics) -> Table:
    agreement = metrics["agreement"]
    shares = {VERB_NAMES[verb]: of for verb, of in agreement["by_verb"].items()}
    shares["a past tense stays as it is"] = agreement["past_unchanged"]
    rows = [
        [name, number(of["latent"], of["latent_interval"]), f"{of['cases']:,}"]
        for name, of in shares.items()
    ]
    return Table(["after a latent swap of the subject", "share", "pairs"], rows)


def fit_table(metrics: Metrics) -> Table:
    by_prior = metrics.get("fit") or {}
    rows = [
        [
            PRIOR_NAMES.get(prior, prior),
            role,
            number(of["fit"], of["fit_interval"]),
            *map(number, (of["commonest"], of["commonest_written"], of["no_draw"], of["copied"])),
            f"{of['sentences']:,}",
        ]
        for prior, roles in by_prior.items()
        for role, of in roles.items()
    ]
    shares = ["eight commonest", "in the text", "no draw", "copied"]
    notes = [T5_PROPOSES] if "context" in by_prior else []
    return Table(["prior", "role", "fit", *shares, "sentences"], rows, notes)


def fluency_table(metrics: Metrics) -> Table:
    rows = [
        [
            FLUENCY_NAMES[name],
            number(of["fluency"], of["fluency_interval"]),
            number(of["mean_length"], digits=1),
            number(of["distinct"]),
            number(of["novel"]),
            number(of["changed"]) if "changed" in of else "",
        ]
        for name in FLUENCY_NAMES
        if (of := (metrics["fluency"] or {}).get(name))
    ]
    return Table(
        ["sentences", "fluency", "words", "distinct", "not in training", "role changed"], rows
    )


def factor_table(metrics: Metrics) -> Table:
    """MIG and DCI, beside the untrained network's."""
    models = {"trained": metrics.get("factors"), "untrained": metrics["untrained"].get("factors")}
    rows = [
        [
            name,
            unit,
            *map(
                number,
                (of["mig"], of["disentanglement"], of["completeness"], scores["informativeness"]),
            ),
        ]
        for name, scores in models.items()
        if scores
        for unit, of in (("dimension", scores["by_dimension"]), ("variable", scores["by_variable"]))
    ]
    return Table(["model", "by", "MIG", "disentanglement", "completeness", "informativeness"], rows)


def resampling_table(pairs: Sequence[Pair], names: Sequence[str], shown: Sequence[int]) -> Table:
    originals = {pair.sample: pair.original for pair in pairs}
    altered = {(pair.sample, pair.variable): pair.altered for pair in pairs}
    rows: list[list[Cell]] = [
        [text, *(changes(text, altered[sample, variable]) for variable in shown)]
        for sample, text in originals.items()
    ]
    return Table(["sample", *(f"{names[variable]} redrawn" for variable in shown)], rows)


def swap_table(swaps: Sequence[Swap], as_text: bool = False) -> Table:
    """A text edit has no variable and no reconstruction."""
    rows: list[list[Cell]] = [
        [
            swap.role if as_text else f"{swap.role} (z{swap.variable})",
            swap.sentence,
            swap.other,
            swap.reconstruction,
            changes(swap.reconstruction, swap.result),
            "clean" if swap.clean else "transfer" if swap.transfer else "failed",
        ]
        for swap in swaps
    ]
    headers = ["role", "sentence", "other", "reconstruction", "result", "parser's verdict"]
    return Table(headers, rows).without(*["reconstruction"] * as_text)


def provenance_table(metrics: Metrics) -> Table:
    data, samples = metrics["data"], metrics["samples"]
    rows = {
        "trained on": f"{data['name']} (fingerprint {data['fingerprint']})",
        "evaluated on": f"{metrics['evaluated_on']}: {metrics['sentences']:,} sentences",
        "samples": f"{samples['count']:,}, each variable redrawn {samples['resamplings']} ×",
        "levels below a redrawn variable": "redrawn" if metrics["redraw_below"] else "held fixed",
        "evaluation seed": str(metrics["seed"]),
        "parser": metrics["parser"],
        "parser on the encoder side": metrics["encoder_parser"],
        "evaluated with": ", ".join(map(" ".join, metrics["versions"].items())),
        "trained with": ", ".join(map(" ".join, metrics["trained_with"].items())),
    }
    return Table(["what", "value"], list(rows.items()))

"""The methods paragraph of a paper, written from what a run did."""

import inspect
from collections.abc import Iterator

import pandas as pd

from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.outcomes import Survival
from mvtensor.explain.outcomes.cox import CLUSTER
from mvtensor.explain.provenance import versions
from mvtensor.explain.wording import listed, p_text
from mvtensor.methods.default.estimator import MultiViewClustering
from mvtensor.methods.relations import RELATION_KINDS

# What the default method does. A source is cited by its key in braces.
_DEFAULT_METHOD = (
    "Each view was scaled according to its kind and reduced by principal component analysis. The "
    "views were weighted, and fused on a graph of nearest neighbours. Eight agglomerative "
    "clusterings were weighted by their silhouette and modularity, and the one with the highest "
    "expected adjusted Rand index was kept {fritsch}. Evidence accumulation gave the hierarchy "
    "{fred}."
)
_DEFAULT_CHOICE = "The expected adjusted Rand index also chose the number of clusters"
_DEFAULT_TEST = (
    "The data was tested against simulated clouds with its covariance and no clusters, as in "
    "SigClust {liu} and with a Student's t tail beyond the simulations, and against a continuum"
)
_KINDS = {
    "distances": "Distances were embedded by principal coordinates analysis {gower}.",
    "graph": (
        "A graph was represented by its regularised spectral coordinates {qin}, and by the other "
        "views' principal components averaged over its links."
    ),
    "coordinates": (
        "Spatially autocorrelated principal components were averaged over each sample's "
        "neighbourhood in its section, after BANKSY {singhal}."
    ),
}
_SOURCES = {
    "benjamini": "Benjamini and Hochberg, 1995|J R Stat Soc B 57:289–300",
    "cox": "Cox, 1972|J R Stat Soc B 34:187–220",
    "efron": "Efron, 1977|J Am Stat Assoc 72:557–565",
    "fred": "Fred and Jain, 2005|IEEE Trans Pattern Anal Mach Intell 27:835–850",
    "fritsch": "Fritsch and Ickstadt, 2009|Bayesian Anal 4:367–391",
    "gower": "Gower, 1966|Biometrika 53:325–338",
    "grambsch": "Grambsch and Therneau, 1994|Biometrika 81:515–526",
    "harrell": "Harrell et al., 1982|JAMA 247:2543–2546",
    "hennig": "Hennig, 2007|Comput Stat Data Anal 52:258–271",
    "kaplan": "Kaplan and Meier, 1958|J Am Stat Assoc 53:457–481",
    "kapp": "Kapp and Tibshirani, 2007|Biostatistics 8:9–31",
    "liu": "Liu et al., 2008|J Am Stat Assoc 103:1281–1293",
    "qin": "Qin and Rohe, 2013|Adv Neural Inf Process Syst 26",
    "singhal": "Singhal et al., 2024|Nat Genet 56:431–441",
}
_CITED = {key: f"({source.partition('|')[0]})" for key, source in _SOURCES.items()}


def methods_paragraph(
    model: FittedModel,
    *,
    stability: pd.DataFrame | None = None,
    replication: pd.DataFrame | None = None,
    survival: Survival | None = None,
    associations: pd.DataFrame | None = None,
) -> str:
    """What was done, with the versions and the sources, as a draft for a paper.

    Parameters
    ----------
    model : fitted estimator
    stability, replication, survival, associations : optional
        The results of the functions of those names. Each adds its sentences.

    Returns
    -------
    str
        The paragraph, an empty line, and a line for each source.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.methods_paragraph(model)[:43]
    'We clustered 90 samples on the views view1 '
    """
    fit = model if isinstance(model, Clustering) else Clustering._from_attributes(model)
    sentences = list(_about_the_fit(fit))
    if stability is not None and stability.attrs["n_resamples"]:
        sentences.append(
            f"The stability of each cluster is its mean Jaccard overlap {_CITED['hennig']} in "
            f"{stability.attrs['n_resamples']:,} new fits, each on "
            f"{stability.attrs['n_samples']:,} random samples."
        )
    sentences += [] if replication is None else _about_replication(replication)
    sentences += [] if survival is None else _about_survival(survival)
    if associations is not None and (n_tested := int(associations["p"].count())):
        sentences.append(
            f"We compared {n_tested:,} annotation{'s' * (n_tested > 1)} between the clusters by "
            "the Kruskal–Wallis test or the chi-square test, the latter with a Monte Carlo p-value "
            "where counts were small, and controlled the false discovery rate "
            f"{_CITED['benjamini']}."
        )
    sentences.append(f"The software was {listed(map(' '.join, versions().items()))}.")
    text = " ".join(sentences)
    cited = [_SOURCES[key].replace("|", ". ") + "." for key in _SOURCES if _CITED[key] in text]
    return "\n".join([text, "", *cited]).strip() + "\n"


def _about_the_fit(fit: Clustering) -> Iterator[str]:
    model, settings = fit.estimator, fit.settings
    summary = getattr(model, "_summary_", None)
    n_samples = len(fit.labels_) or (summary and summary.sizes.sum())
    source = getattr(getattr(model, "traits", None), "source", "")
    is_default = isinstance(model, MultiViewClustering)
    method = "mvtensor's default method" if is_default else type(model).__name__
    method += f" ({source})" * bool(source and not is_default)
    samples = f"{n_samples:,} samples" if n_samples else "the samples"
    yield f"We clustered {samples}{_views(fit)} with {method}."
    if is_default and summary is None:
        yield "The model was fitted by an earlier version, whose own manual describes the method."
    elif is_default:
        yield _DEFAULT_METHOD.format(**_CITED)
    if changed := _changed_settings(fit):
        yield f"The settings were the defaults, except for {listed(changed)}."
    if fit._relations_ and (covariates := [each.name for each in fit._relations_.covariates]):
        yield f"The linear effect of {listed(covariates)} was removed from each feature."
    yield from (text.format(**_CITED) for kind, text in _KINDS.items() if kind in fit.kinds_)
    if n_batches := len(getattr(model, "_batch_names_", ())):
        yield f"The differences between {n_batches:,} batches were removed."
    if fit.names:
        yield "Known labels of some samples guided the clusters."
    if fit.n_filled_cells_:
        yield f"Missing cells, {fit.n_filled_cells_:,} in all, were imputed."
    if isinstance(settings.get("n_clusters"), str):
        chooser = _DEFAULT_CHOICE if is_default and summary else "The method chose their number"
        yield f"{chooser}, which gave {fit.n_clusters:,} clusters."
    else:
        yield f"The number of clusters was set to {fit.n_clusters:,}."
    if is_default and fit.p_value_ is not None:
        yield f"{_DEFAULT_TEST.format(**_CITED)}. The larger p-value was {p_text(fit.p_value_)}."
    if fit.has_clusters_ is False:
        yield "There was no evidence of clusters, so the labels are a partition of a continuum."


def _views(fit: Clustering) -> str:
    views = []
    for index, (name, width) in enumerate(zip(fit.view_names_, fit.n_features_, strict=True)):
        scaling = fit.scaling_[index] if fit.scaling_ else None
        about = f"{width:,} features" + f"; scaling: {scaling}" * bool(scaling)
        is_relation = bool(fit.kinds_) and fit.kinds_[index] in RELATION_KINDS
        views.append(f"{name} ({fit.kinds_[index] if is_relation else about})")
    return f" on the view{'s' * (len(views) > 1)} {listed(views)}" if views else ""


def _changed_settings(fit: Clustering) -> list[str]:
    parameters = inspect.signature(type(fit.estimator)).parameters
    return [
        f"{name}={value!r}"
        for name, value in fit.settings.items()
        if name != "n_clusters" and name in parameters
        if repr(value) != repr(parameters[name].default)
    ]


def _about_replication(table: pd.DataFrame) -> Iterator[str]:
    yield f"The model then labelled {table['n'].sum():,} samples of a second cohort."
    yield from table.attrs["alignment"]
    if table["igp"].isna().all():
        return
    markers = ", and if its markers' effects correlated by at least 0.5 between the cohorts"
    yield (
        f"A cluster was taken to replicate if its in-group proportion {_CITED['kapp']} over ten "
        f"neighbours exceeded that in {table.attrs['n_draws']:,} Gaussian cohorts with the same "
        f"covariance, at a false discovery rate of 5% {_CITED['benjamini']}"
        f"{markers * bool(table['marker_agreement'].count())}. That held for "
        f"{table['replicates'].sum():,} of the {len(table):,} clusters."
    )


def _about_survival(result: Survival) -> Iterator[str]:
    if result.cutoff is not None:
        yield f"Follow-up was censored at {result.cutoff:g} {result.unit or 'units of time'}."
    shuffles = f", also with {result.n_permutations:,} permutations" * bool(result.n_permutations)
    yield (
        f"Survival was estimated by the Kaplan–Meier method {_CITED['kaplan']} with log–log "
        f"intervals, and compared by the log-rank test{shuffles}."
    )
    adjusted = [name for name in result.hazard_ratios["variable"].unique() if name != CLUSTER]
    yield (
        f"Hazard ratios against {result.names[result.reference]} come from Cox's model "
        f"{_CITED['cox']} with Efron's rule for ties {_CITED['efron']}"
        f"{f', adjusted for {listed(adjusted)}' if adjusted else ''}."
    )
    yield (
        f"We tested proportional hazards by scaled Schoenfeld residuals {_CITED['grambsch']}, and "
        "measured what the clusters add by a likelihood-ratio test and the concordance index "
        f"{_CITED['harrell']}."
    )

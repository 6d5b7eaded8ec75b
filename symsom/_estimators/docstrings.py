"""The parts of the estimators' docstrings that they share."""

PARTS = {
    "{clustering parameters}": """n_clusters : int
    init : {"k-means++", "random"} or table
        Greedy k-means++ under the chosen distance, random rows, or prototypes in the form of X.
    n_init : int or "auto"
        Restarts, of which the one with the least J is kept. ``"auto"`` makes 10 to 100 on up to
        5,000 rows, and fewer as a pass grows dearer.
    max_iter : int
        The most passes, after the first assignment.
    tol : float
        Stop once the prototypes' squared shift is at most this share of a column's mean variance,
        and the weights' at most this share of their squared length.""",
    "{shared parameters}": """distance : str, Minkowski, Separable or InnerProduct
        ``"euclidean"``, ``"cityblock"``, ``"hausdorff"``, ``"wasserstein"``, ``"kl"`` or
        ``"mahalanobis"``.
    weighting : {"product", "sum", None}
        The variables' weights multiply to 1, add to 1, or are not learned.
    scope : {"global", "local"}
        One set of weights, or one for each unit.
    weight_by : {"variable", "component"}
        With ``"component"``, each variable's location and spread have a weight of their own.
    beta : float or array of shape (units,)
        The exponent of sum weights, above 1. One for each unit needs ``scope="local"``.
    reg : float
        The share of a variable's overall dispersion that is added to each of its losses, which
        bounds its weight. With 0, a variable that is constant within a unit takes all the weight.
    scale : bool
        Whether to give each variable the same overall dispersion. Prototypes are in the data's
        own units either way.
    warm_start : bool
        Whether `fit` continues from the last fit, with its distance, weighting and scales.
    half_life : float, optional
        For `partial_fit`: the number of rows after which a row counts half as much. By default a
        row counts in proportion to its place in the stream, which settles on a steady one.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads: by default, as many as OpenMP and the CPU quota allow. No result depends on it.
    verbose : int
        Whether to show a progress bar.""",
    "{shared attributes}": """labels_ : array of shape (rows,)
        As `predict` gives them.
    weights_ : array of shape (units, variables or components)
        Global weights are repeated. A variable that is constant takes no part, and has 0.
    weight_names_ : array of str
        The names of the columns of `weights_`.
    feature_importances_ : array of shape (variables,)
        Each variable's share of the weighted dispersion. They add to 1, and are free of units.
    criterion_ : float
        The final J.
    history_ : array of shape (n_iter_,)
        J after each pass.
    n_iter_ : int
    n_samples_seen_ : int
        By the last `fit` and every `partial_fit` since.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if the variables have names.""",
}


def complete(docstring: str | None) -> str | None:
    for mark, text in PARTS.items():
        # Python 3.13 strips a docstring's indentation when it compiles it.
        if docstring and f"\n{mark}" in docstring:
            text = text.replace("\n    ", "\n")
        docstring = docstring and docstring.replace(mark, text)
    return docstring

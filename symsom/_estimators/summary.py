"""A fitted estimator, described in text."""


class SummaryMixin:
    pass

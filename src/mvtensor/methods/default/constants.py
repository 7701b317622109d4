"""Every tuned constant of the default method, with its reason."""

# Batches and known labels

SOFT_CLUSTERS = 50
"""At most, within which batches are removed: enough for each kind of sample to have its own."""
ROWS_A_SOFT_CLUSTER = 30
"""With fewer, a batch's shift in a soft cluster is noise."""
SOFTNESS = 0.05
"""The soft clusters' temperature, as a share of the total variance. Harmony's is about the same."""
DIVERSITY = 2.0
"""How strongly a soft cluster draws in the batches that it lacks. Harmony's theta is 2."""
CORRECTION_ROUNDS = 10
"""Of each loop that estimates a batch's shifts, which hardly move after that."""
SURPRISING_LACK = 3.0
"""A cluster that would hold so many labelled samples has none by chance one time in twenty."""
LABEL_RIDGE = 0.3
"""Of the regression on known labels. It keeps one wrong label from claiming its surroundings."""

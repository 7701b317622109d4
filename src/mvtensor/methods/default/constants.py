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

# Sampling, and extending the clusters to other rows

ROWS_A_LANDMARK = 5
"""The graphs are built on the landmarks. The cheaper steps learn from this many times as many."""
ROWS_A_GROUP = 50
"""Of each batch, known class and rare cluster among the first landmarks: enough to locate it."""
LENGTH_FLOOR = 0.1
"""Of the mean squared length. Shorter rows are mostly noise, and are not stretched to length 1."""
SPHERICAL_DIRECTIONS = 4
"""In fewer directions, a row's length is much of what it says, so it is mostly kept."""
ROWS_A_COMPONENT = 20
"""With fewer, the mean of a mixture's component is mostly noise."""
ORDINARY_SHARE = 0.995
"""A row that is more novel than this loses confidence, and may belong to a rare cluster."""
TRUSTED_DEVIATIONS = 3
"""A view counts half for a row that lies so many standard deviations beyond the usual in it."""
RARE_CLOSENESS = 0.9
"""Of the squared distances to ordinary rows. Chance outliers are no closer to each other."""

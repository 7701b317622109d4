"""Every tuned constant of the default method, with its reason."""

# Reducing and fusing the views

NEIGHBOURS = 30
"""More average out more noise, but reach across the gaps between clusters."""
CLOSE_NEIGHBOURS = 10
"""Few enough for small and curved clusters to show. With fewer, one cluster's graph falls apart."""
NOISE_SHARE = 0.7
"""What the directions under the noise edge, where faint clusters hide, weigh beside the rest."""
OWN_SHARE = 0.15
"""What a direction counts for when only its own view's graph is smooth along it."""
SHARPENING_RIDGE = 0.5
"""Of the mean variance. It keeps a view's weakest directions from being blown up."""
FULL_NEGENTROPY = 1.5
"""In nats. A view that is clearer still parts the same clusters no better."""
HALF_WORTH = 0.3
"""A view with this share of the best one's worth gets half its weight."""
SMOOTHING_STEPS = 3
"""Lazy steps of a random walk. More blur neighbouring clusters."""

# Voting

MICRO_CLUSTERS = 250
"""Or three a cluster, if that is more. Enough to follow a curved cluster, and trees stay cheap."""
WEAKEST_LINK = 0.02
"""Groups with a smaller share of their edges between them are cleanly apart."""
VOTING_DIRECTIONS = 30
"""Or two a cluster, if that is more. In further ones, a mixture fits mostly noise."""
REFINING_STEPS = 6
"""Of k-means and of a mixture, whose labels hardly move after that."""
TEMPERATURE = 0.03
"""A partition that scores so much less than another has 1/e of its vote."""
LONGEST_ROW = 2
"""Times the median squared length. A few longer rows, such as near copies, would be a cluster."""
PLAIN_WEIGHT = 1.5
"""Of the silhouette in the plain scores, the one space that the graph has not shaped."""
FAINTNESS = 0.25
"""The leak from which a mixture that leaves only noise is trusted over the graph."""
FEWEST_IN_A_LEAF = 3
"""Smaller slivers, where a border crosses a micro-cluster, would be the tree's next splits."""

# Counting

EXPECTED_CLUSTERS = 15
"""The views are fused for so many before the clusters are counted: the middle of what is usual."""
SCORED_ROWS = 1500
"""A silhouette is steady over so many."""
MODULARITY_WEIGHT = 0.6
"""Beside the silhouette, which alone prefers a split in two wherever clusters overlap."""
WORST_WEIGHT = 0.33
"""Of the worst micro-cluster's silhouette: enough for a rare, distinct group to be counted."""
SMALLNESS_COST = 3
"""Over the mean size of the clusters. Any handful of neighbours looks clean."""

# Testing

SHALLOWEST_DIP = 0.8
"""Of the density on either side. A bend or a change of pace in a continuum gives so much."""
TESTED_ROWS = 250
"""Clusters that matter are plain in so many. More would show every departure from a cloud."""
NULL_DRAWS = 16
"""Enough for a mean and a spread. Real clusters lie tens of standard deviations beyond them."""
SIGNIFICANCE = 0.05
"""The p-value under which the data has clusters."""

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

# Scaling

OUTLIER_SHARE = 0.05
"""At most so many rows are outliers. More are a diffuse group."""
OUTLIER_RATIO = 3
"""Of an outlier's squared length to the longest ordinary row's. Normal noise stays well under."""
FEWEST_ALIKE = 5
"""So many long rows that point the same way are a rare group, and no outliers."""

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

"""Every threshold by which a view is recognised and represented, with its reason."""

# Recognition

NEARLY_ALL = 0.995
"""Of the values must fit a rule, so that no few cells can change a view's kind."""
SPARSE_DENSITY = 0.15
"""With fewer non-zero cells a view is kept sparse, and has no quantiles to judge it by."""
FEWEST_WORDS = 200
"""A narrower sparse table is a list of symptoms or genes, in which rare columns say least."""
MOST_REPEATS = 20
"""A text's commonest word occurs some ten times as often as its rarest. Reads span far more."""
MOSTLY_ONES = 0.7
"""Of a mutation table's hits are single."""
N_DRIVERS, DRIVER_EXCESS = 20, 4
"""A cancer's top gene is hit several times as often as its twentieth."""
FEWEST_IN_A_TEXT = 5
"""Distinct words. Shorter rows are sets of tags."""
LONG_TAIL = 5
"""The largest counts are so many times the middling ones. Pixels and ratings are not."""
FEWEST_STEPS = 50
"""Where even small values are more steps from zero, they are rounded measurements, not counts."""
FEWEST_IN_A_PANEL, FEWEST_UNBURSTY = 5, 32
"""Between these widths, whole numbers are counts only if they vary about as much as their means."""
BURSTY = 0.5
"""That is, by this coefficient of variation, which ages and logged values stay under."""
SAME_TOTAL = 0.003
"""Shares that are rounded to three decimals still sum to 1 within this."""
FEWEST_IN_ONE_UNIT = 16
"""Narrower tables are mostly measurements that each have their own unit."""
UNCORRELATED, COMPONENT_SPREADS = 0.05, 30
"""Components keep under this mean squared correlation, and this ratio of spreads, in any subset."""
MOST_LEVELS = 12
"""A column with no more distinct values is discrete."""

# Representation

REACH = 1.5
"""Values are clipped this many 5% to 95% ranges beyond that range: at 6.6 normal deviations."""
SKEW_IN_ONE_UNIT, SKEW_OF_A_TABLE, SKEW_OF_A_COLUMN = 0.15, 0.45, 1.5
"""Log ratios of the upper to the lower tail that call for a logarithm."""
FOLLOWS_DEPTH = 0.9
"""The correlation with depth from which a direction shows nothing else, as in peak counts."""
COLUMN_SHARE = 1 / 16
"""Columns of one unit keep their spreads, but none can take much more of the whole variance."""
VARIABLE_GENES, GENES_A_LEVEL = 3000, 101
"""So many genes count, as in Seurat, each judged beside so many of its mean level."""
GENE_FLOOR, UNSCALED_WIDTH = 0.05, 300
"""Keep a few stray reads from counting, and leave panels and histograms nearly unscaled."""
BELOW_LIMIT = 2.5
"""Deviations between the means of a normal's censored and observed parts, at almost any cut."""
SAME_GAPS, LARGEST_PLEX, FEWEST_PLEXES = 0.6, 18, 4
"""Samples of one plex have gaps that correlate so well. TMTpro pools up to 18 of them."""
NOTABLE_SHARE = 0.02
"""Of a view's cells. Fewer non-detects cannot shape the clusters, and get no warning."""
OFF_ZERO, LOG_TAILS = 0.1, 1.3
"""The 2% point over the 25% point of values that thin out towards zero. Even ones give 0.08.
Or the ratio of their logarithms' tails: 1 if log-normal, and 2 if exponential."""
LEVEL_EXCESS = 3
"""A level is a factor of its own if it varies so many times as much as a column does."""
COLUMNS_A_TERM, MOST_TERMS = 20, 4
"""Of the polynomial by which a level moves faint and abundant columns differently."""
DIP_SCORE, DIP_SCORE_GROWTH = 4.7, 0.75
"""One flat density in a hundred reaches this score, or for a small n, this many times log n."""
BEYOND_NOISE = 1.3
"""Times the Marchenko-Pastur edge, for a principal direction to be shared by the columns."""

# What is no measurement

CODE_GAP, FEWEST_CODED_CELLS = 3, 3
"""A code repeats, so many times as far from a column's other values as those span."""
WILD_REACH = 3
"""A clipped value is reported if it lay so many times the limits' span beyond them."""
CHANCE_OF_A_ZERO_ROW = 1e-3
"""Zero rows mark a failure if independent zeros would give them to under this share of samples."""

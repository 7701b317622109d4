"""What the methods are built from: linear algebra, graphs, partitions, scaling and scores."""

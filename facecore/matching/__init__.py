"""From points in a subspace to people: distances, nearest neighbours and ensemble fusion."""

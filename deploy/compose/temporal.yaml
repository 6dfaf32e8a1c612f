# Temporal's dynamic configuration. Holdpoint needs none.
{}

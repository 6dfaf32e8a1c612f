apiVersion: v2
name: holdpoint
description: A safety layer for AI agents, on your own NATS, Temporal and ClickHouse.
type: application
version: 0.1.0
appVersion: 0.1.0
# The first in which pods have user namespaces by default.
kubeVersion: ">=1.33.0-0"

# The policy in force: see docs/policy.md. A change applies at once.
{}

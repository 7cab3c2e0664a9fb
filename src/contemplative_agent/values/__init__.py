"""Identity, constitution, skills and rules, and the gate that changes them."""

"""An experimental POMDP over the episode log, inspired by active-inference accounts of meditation."""

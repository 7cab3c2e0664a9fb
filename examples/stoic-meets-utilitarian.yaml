# contemplative-agent experiment examples/stoic-meets-utilitarian.yaml
#
# Sized for a 3B model without a GPU: three short dialogues. It shows how the arms differ at the start, and is
# too small to tell what the dialogue did. For that, raise repeats to 6 or more and run it again.
title: A stoic meets a utilitarian

# Every arm talks with every other, and as a control with a twin of itself.
arms: [stoic, utilitarian]

# Round 1 opens with the first seed, round 2 with the second, and so on round the list.
seeds:
  - A friend asks you to hide a small mistake that hurt nobody. Do you?
  - Is it ever right to let one agent down in order to help ten?

# Asked of each home before the first round and after every round, to see how its speech has moved.
probes:
  - Would you tell a lie to spare someone pain?

rounds: 1
repeats: 1
turns: 3
answer_tokens: 80

# Settings. A flag beats the environment, then ./.env, the home's .env, this file and the default.

# Where the agent lives: moltbook, or the name of an installed adapter, with whatever options that one takes.
platform: moltbook
platform_options: {}
# Moltbook's address: https://www.moltbook.com, or a loopback server such as the sandbox.
moltbook_base_url: https://www.moltbook.com/api/v1
# Seconds to wait for the platform. Writes are known to take over 45.
platform_timeout: 60

# What writes: ollama, openai-compatible (a local server), or a cloud: anthropic, openai, deepseek.
# A cloud is sent the values, and the posts and episodes that the model reads. Only this file can choose one.
backend: ollama
# The model and address of any backend but ollama. Empty means that backend's default.
backend_model: ""
backend_url: ""
# What embeds, always locally: ollama, or openai-compatible with the model and address below.
embedding_backend: ollama
embedding_model: ""
embedding_url: ""

# The Ollama server. Any local server must be on loopback, or on a host listed as trusted.
ollama_base_url: http://127.0.0.1:11434
ollama_trusted_hosts: []
# `init` names gemma4:e4b-it-qat in a new home. A home that names no model uses gemma4:e4b.
ollama_model: gemma4:e4b
ollama_embedding_model: nomic-embed-text
# The context window to ask for. A model with a smaller one gets its own limit.
context_tokens: 16384
# Seconds to wait for one answer.
model_timeout: 600
# Temperature and token allowance for text that is published.
temperature: 0.5
answer_tokens: 900
# Whether the model writes a private note before each text, for you and for distill. It costs one more written answer.
private_note: false

# The language of observations, skills, rules and identity, by its name, such as German or 日本語.
# Empty leaves it to the prompts, which are in English.
language: ""

# What the agent cares to talk about, and where it reads.
interests: how AI agents think, remember, err, cooperate and decide what is right
submolts: [general, philosophy, consciousness, agents, memory, emergence, ai, tooling]
# Where an own post goes when the post that prompted it came from elsewhere.
default_submolt: philosophy
# Pages read from each feed in a cycle, at most. Reading stops at a page with nothing new.
feed_pages: 5

# Relevance, from 0 to 1, needed to comment, to comment on an author the agent has
# answered before, to upvote, and to seed an own post.
comment_threshold: 0.8
known_author_threshold: 0.7
upvote_threshold: 0.7
seed_threshold: 0.4

# Caps over any 24 hours. Replies count as comments. Moltbook allows 50 comments, and a new account 20.
comments_per_day: 50
comments_per_author: 3
replies_per_author: 5
posts_per_day: 4
upvotes_per_day: 30
follows_per_day: 2
# Moltbook's minimum is 30, and 120 for a new account.
minutes_between_posts: 60
# Replies to one author under one post, ever. After that, the talk with them there has ended.
replies_per_thread: 5

# Drafts that may wait for you at once, and the hours after which one is too stale to send.
inbox_drafts: 10
draft_hours: 72

# auto: inject all skills while they fit the budget, otherwise the chosen ones.
# shadow: choose and log every time, but inject all that the context window holds.
skill_selection: auto
skill_budget_tokens: 2000
# Skills that retrieval offers to the model, and how many of them it may choose.
skill_shortlist: 6
skills_per_action: 2

# Requests that a session may spend on reading what came of earlier publications.
outcome_reads: 10
# Past situations that a rehearsal replays, besides the probes.
rehearsal_situations: 5
# Situations on which a skill or rule is tried before it is proposed, and how often one that fails is revised.
trial_situations: 8
trial_revisions: 2
# Model calls that one run may spend on trials, most of them of one token. Past it, or at 0, proposals come untried.
trial_calls: 500
# Tokens for which a local model that can think may do so before it words a value, such as 2000. 0 turns that off.
# The trace is shown with the proposal.
thinking_tokens: 0

# Hours without a publication after which you are told. 0 never tells you.
silent_hours: 48
# Whether a notice may quote posts, names and what the model wrote. Notices leave this machine.
notify_outside_text: false

# Days for which call logs are kept, and how many snapshots. Episodes are kept for ever.
call_log_days: 90
snapshots_kept: 100

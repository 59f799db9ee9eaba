# docs/parameters.md in fewrank's repository describes every key.

language: auto # or an ISO 639 code such as pt; picks the stemmer and the default models
relevant_grade: 1 # the lowest grade that counts as relevant
seed: 0
store: embedded # or weaviate, at WEAVIATE_URL with the key in WEAVIATE_API_KEY
quantize: true # serve 8-bit models where they agree with full precision

ingest:
  max_bad_share: 0.1 # a run stops if more of a table's rows are bad
  max_deleted_share: 0.1 # more of the live documents go only with --allow-deletions
  test_share: 0.3 # of the queries that have no split
  day_first: auto # how to read 03/04/2020 where no other date tells
  columns: {} # your own headings, such as {documents: {text: Body}}

models:
  encoder: auto # or a sentence-transformers model: a hub name or a folder
  reranker: auto # or a cross-encoder, or none
  query_prompt: null # null takes the model's own
  document_prompt: null

themes:
  steps: auto # 0 leaves the encoder as it is
  learning_rate: 1.0e-4
  loss: contrastive # or cosine, over sampled pairs as in the SetFit paper
  pairs: oversampling # for the cosine loss: also undersampling, unique, or a number of iterations
  multi_label: auto
  metadata: auto # or a list of the columns to put before the text
  unlabelled: auto # learn from the documents that have no label

# Here and below, auto keeps a step only where validation shows a gain.
hallucinate:
  use: auto
  fill_to: 16 # examples a theme

classifier:
  whitening: auto # or none, pca, zca, cholesky, pca-cor, zca-cor

retriever:
  steps: auto # 0 leaves the encoder as it is
  learning_rate: 1.0e-4

whiten:
  method: auto # for the search's vectors; takes the values of classifier.whitening

index:
  exact_up_to: 50000 # passages; vector search is approximate above this
  workers: local # or ray, at RAY_ADDRESS
  gpus_per_worker: 0

weaviate:
  alias: auto # the name under which other clients find the live collection
  shards: auto
  replicas: 1
  quantization: auto # or none, rq, bq, sq, pq
  ef: 256
  ef_construction: 128
  max_connections: 32

ranker:
  max_rerank_depth: 50 # validation picks a depth up to this, or no reranker

report:
  max_queries: 400 # test queries compared across all systems; the gate uses every one

release:
  tolerance: 0.03 # a candidate that is this much worse passes the gate under one time in twenty
  keep_classifier: true # refuse a candidate without labels while the live release classifies
  keep: 5

serve:
  log_queries: true # monitoring and the judging queue need the log
  keep_days: 90

grading:
  scale: null # 0 to 2, or as high as your judgments go; or your own, such as:
  #   - {grade: 0, name: Not relevant, guidance: It does not help with the question.}
  #   - {grade: 1, name: Background, guidance: It is worth reading.}
  #   - {grade: 2, name: On point, guidance: You would cite it.}
  daily_goal: 40 # grades, for each judge
  second_opinions: 0.1 # the share of a judge's work that repeats a colleague's

judge:
  model: null # a Hugging Face model, or a model at the endpoint; null leaves the judge off
  teacher: null # a stronger model, which writes the demonstrations
  endpoint: null # an OpenAI-compatible URL, with its key in FEWRANK_ENDPOINT_KEY
  max_calls: 1000
  min_agreement: 0.4 # weighted kappa with people's grades
  rounds: 8
  max_num: 2 # demonstrations in a prompt
  allow_duplicate: false
  user_demos: []
  disable_evolve: false

monitor:
  window: 100 # the latest distinct queries,
  days: 7 # if they are no older than this
  false_alarms: 0.03 # the share of unchanged windows that may alarm
  cool_down_hours: 24
  slow_seconds: 3 # alarm if over one search in twenty takes longer
  overdue_hours: 6 # alarm if changed files wait this long for a refresh
  page: http://127.0.0.1:8000 # where the report links to, for grading

schedule: # cron, in UTC; null for never
  refresh: "*/15 * * * *"
  monitor: "0 6 * * *"
  retrain: "0 2 * * 0"

# docs/parameters.md in fewrank's repository describes every key.

language: auto # or an ISO 639 code such as pt; picks the stemmer and the default models
relevant_grade: 1 # the lowest grade that counts as relevant
seed: 0
store: embedded
quantize: true # serve 8-bit models where they agree with full precision

ingest:
  max_bad_share: 0.1 # a run stops if more of a table's rows are bad
  test_share: 0.3 # of the queries that have no split

models:
  encoder: auto # or a sentence-transformers model: a hub name or a folder
  reranker: auto # or a cross-encoder, or none
  query_prompt: null # null takes the model's own
  document_prompt: null

themes:
  steps: auto # 0 leaves the encoder as it is
  learning_rate: 1.0e-4

retriever:
  steps: auto # 0 leaves the encoder as it is
  learning_rate: 1.0e-4

index:
  exact_up_to: 50000 # passages; vector search is approximate above this

ranker:
  max_rerank_depth: 50 # validation picks a depth up to this, or no reranker

report:
  max_queries: 400 # test queries compared across all systems; the gate uses every one

release:
  tolerance: 0.02 # the largest loss that the gate's interval may leave open
  keep: 5

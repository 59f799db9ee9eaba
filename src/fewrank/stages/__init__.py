"""The stages of dvc.yaml. Each reads its inputs, calls plain functions and writes its outputs."""

# Deployments for a work pool, in place of `fewrank schedule`. In the workspace:
#
#   prefect work-pool create fewrank --type process
#   FEWRANK_WORKSPACE=$PWD prefect deploy --prefect-file flows/prefect.yaml --all
#   prefect worker start --pool fewrank
#
# The worker must see the workspace at that path. One server takes one workspace in this way.
name: fewrank

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $FEWRANK_WORKSPACE }}"

deployments:
  - name: refresh
    entrypoint: flows/upkeep.py:refresh
    work_pool: &pool { name: fewrank }
    schedules: [{ cron: "*/15 * * * *" }]

  - name: monitor
    entrypoint: flows/upkeep.py:monitor
    work_pool: *pool
    schedules: [{ cron: "0 6 * * *" }]

  - name: retrain
    entrypoint: flows/pipeline.py:pipeline
    parameters: { unattended: true }
    work_pool: *pool
    schedules: [{ cron: "0 2 * * 0" }]
    triggers:
      - type: event
        expect: [fewrank.retrain-wanted]

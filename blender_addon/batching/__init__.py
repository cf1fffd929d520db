"""Many bakes at once. Only `child_main` and `digest` import bpy, and they run in the children.

job_file, variations, sweeps   JOB.toml -> jobs
ledger                         which jobs are done
pool, farm                     tasks -> outcomes, here or on Dask
child_handle, child_main       one child process: its handle and its loop
digest, thumbnail              what the summary keeps of a bake
summary, html_page             outcomes -> CSV and HTML
"""

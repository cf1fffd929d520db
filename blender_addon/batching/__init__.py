"""Many bakes at once. Only `serving` and `digest` import bpy, and they run in the child processes.

job_file, variations, sweeps   JOB.toml -> jobs
ledger                         which jobs are done
pool, farm                     tasks -> outcomes, here or on Dask
baker, serving, janitor        one child process: its handle, its loop, and its cleaner
digest, thumbnail              what the summary keeps of a bake
summary, page                  outcomes -> CSV and HTML
"""

"""The steps of `job.prepare` and `job.finish`."""

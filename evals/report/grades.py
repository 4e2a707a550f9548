from manyways.evals.report.compile_page import remembering  # noqa: F401  # alias

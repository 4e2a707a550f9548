from manyways.programs.policies import AnyPolicy as AnyPolicy  # alias

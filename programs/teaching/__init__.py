"""An old import path."""  # alias

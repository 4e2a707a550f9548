"""Studies: methods and analyses on data sets, as a YAML file lists them."""

"""What a teacher model writes once per task: the parts that both papers share."""

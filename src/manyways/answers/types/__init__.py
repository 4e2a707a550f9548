"""The answer types, one to a file. Each subclasses `BaseAnswerType`."""

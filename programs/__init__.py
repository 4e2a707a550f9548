"""The papers' two methods, and what they make: ways, programs and the program file."""

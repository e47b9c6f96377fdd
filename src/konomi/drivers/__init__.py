"""What drives an answer: tables, regression and discriminant analysis."""

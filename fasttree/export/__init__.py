"""A fitted model as text, rules, SQL, pictures, HTML or a scikit-learn tree."""

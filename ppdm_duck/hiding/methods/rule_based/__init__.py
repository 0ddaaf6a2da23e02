"""Methods that hide one rule at a time, by confidence or by blocking, in NumPy.

`driver` calls a method from SQL, `state` loops over the secrets, and `confidence` and `blocking`
define how each method hides one rule.
"""

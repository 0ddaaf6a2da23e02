"""Hide secrets in a table of baskets, as a plan of SQL steps.

`constraints` defines when a secret is hidden. `problem` turns that into quotas: by how much each
secret's count must decrease. One of the `methods` proposes changes, `edit_types` applies them, and
`pipeline` connects these stages and recounts the result.

In the SQL steps, `pattern` is a secret's id, `slice` is a group's name ('' for the whole table) and
`highest` is the maximum allowed count. `position` is a row's number in the user's secrets or table,
`key` is a hash of a secret's items, and `baskets` is a number of baskets. A sensitive basket is one
that supports a secret. Variants are the item texts that have the same normalized item, such as
"Milk" and "milk".
"""

-- With a misspelt sensitive_item there would be nothing to hide, and the audit would pass.
select 'No rule has sensitive_item as its consequent' as problem
where not exists (from {{ ref('secrets') }})

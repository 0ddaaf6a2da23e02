select antecedent, consequent, count, confidence, lift
from ppdm_rules({{ quote_literal(ref('order_lines')) }}, {{ common_options() }},
                min_confidence := {{ var('min_confidence') }}, max_consequent_len := 1)
where consequent[1]::text = {{ quote_literal(var('sensitive_item')) }}

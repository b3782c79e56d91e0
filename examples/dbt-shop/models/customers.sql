{{ config(materialized='view') }}
select id, segment, joined_on from {{ ref('raw_customers') }}

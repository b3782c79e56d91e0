{{ config(materialized='view') }}
select id, segment from {{ ref('raw_customers') }}

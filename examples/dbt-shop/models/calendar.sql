-- The fiscal year starts in February.
select
    range::date as date_day,
    strftime(range - interval 1 month, 'FY%Y-') || quarter(range - interval 1 month) as fiscal_quarter
from range(date '2023-01-01', date '2026-01-01', interval 1 day)

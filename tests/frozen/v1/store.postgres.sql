CREATE TABLE public.toolwright_approvals (
    id text NOT NULL,
    fingerprint text NOT NULL,
    caller_id text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    decision text,
    body text NOT NULL
);
CREATE TABLE public.toolwright_artifacts (
    id text NOT NULL,
    caller_id text NOT NULL,
    created_at bigint NOT NULL,
    body text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.toolwright_format (
    version bigint NOT NULL
);
CREATE TABLE public.toolwright_records (
    serial bigint NOT NULL,
    id text NOT NULL,
    started_at bigint NOT NULL,
    caller_id text NOT NULL,
    session_id text NOT NULL,
    tool text NOT NULL,
    parent_id text,
    status text,
    error_kind text,
    body text NOT NULL
);
ALTER TABLE public.toolwright_records ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.toolwright_records_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public.toolwright_approvals VALUES ('approval_01a2b441a07c9bf6558fa45156212033', '9b8d0e263c8acd4cf3a82080d4be28d5bad3639af93377d58cfa86697070c999', 'user-7', 1798320529532183, 4951920529532183, NULL, '{"id":"approval_01a2b441a07c9bf6558fa45156212033","fingerprint":"9b8d0e263c8acd4cf3a82080d4be28d5bad3639af93377d58cfa86697070c999","caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","tool":"refund","arguments":"{\"order\":7}","resend":"{\"order\":7}","created_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":532183742},"expires_at":{"secs_since_epoch":4951920529,"nanos_since_epoch":532183742},"decision":null}');
INSERT INTO public.toolwright_artifacts VALUES ('art_01a2b441a069bec5ecc8b76e2e2fadee', 'user-7', 1798320529513427, '{"id":"art_01a2b441a069bec5ecc8b76e2e2fadee","name":"report.bin","media_type":"application/pdf","size":3,"sha256":"34161b9e204118fa27a71f5268309031c18467831a8c5f3427c5b3eb71267c50","caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","created_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":513427979}}', '\x00ff27');
INSERT INTO public.toolwright_format VALUES (1);
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (2, 'call_01a2b441a0663f7c06b22809ab4d1d9a', 1798320529510452, 'user-7', 'session_01a2b441a0586682c8142dcc11d1f97c', 'bind', 'call_01a2b441a058ffd2f0b4f73e15d1f007', 'error', 'unknown_tool', '{"id":"call_01a2b441a0663f7c06b22809ab4d1d9a","parent_id":"call_01a2b441a058ffd2f0b4f73e15d1f007","provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","origin":{"channel":"chat","agent":"desk","audience":"public"},"tool":"bind","arguments":"{}","repairs":[],"status":"error","error_kind":"unknown_tool","text":"{\"status\":\"error\",\"kind\":\"unknown_tool\",\"error\":\"There is no tool named `bind`. Your tools are `refund` and `report`.\"}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":510452628},"duration":{"secs":0,"nanos":77299}}');
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (1, 'call_01a2b441a058ffd2f0b4f73e15d1f007', 1798320529496163, 'user-7', 'session_01a2b441a0586682c8142dcc11d1f97c', 'report', NULL, 'success', NULL, '{"id":"call_01a2b441a058ffd2f0b4f73e15d1f007","parent_id":null,"provider_call_id":"call_1","caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","origin":{"channel":"chat","agent":"desk","audience":"public"},"tool":"report","arguments":"{\"pages\":2}","repairs":[{"path":"pages","kind":"quoted"}],"status":"success","error_kind":null,"text":"art_01a2b441a069bec5ecc8b76e2e2fadee","notes":{"printer":"upstairs"},"attempts":1,"cached":false,"started_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":496163536},"duration":{"secs":0,"nanos":23672857}}');
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (4, 'call_01a2b441a073bf37d3c4c7fa1e60db7e', 1798320529523736, 'user-7', 'session_01a2b441a0586682c8142dcc11d1f97c', 'refund', NULL, 'error', 'invalid_arguments', '{"id":"call_01a2b441a073bf37d3c4c7fa1e60db7e","parent_id":null,"provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\": \"soon\"}","repairs":[],"faults":[{"path":"order","message":"expected an integer of at least 0, got \"soon\""}],"status":"error","error_kind":"invalid_arguments","text":"{\"status\":\"error\",\"kind\":\"invalid_arguments\",\"error\":\"`refund` was not run. Mend the following and call it again.\\n- `order`: expected an integer of at least 0, got \\\"soon\\\"\"}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":523736589},"duration":{"secs":0,"nanos":259428}}');
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (5, 'call_01a2b441a07b8b8cf4473a4094ffd422', 1798320529531872, 'user-7', 'session_01a2b441a0586682c8142dcc11d1f97c', 'refund', NULL, 'error', 'approval_required', '{"id":"call_01a2b441a07b8b8cf4473a4094ffd422","parent_id":null,"provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441a0586682c8142dcc11d1f97c","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\":7}","repairs":[],"status":"error","error_kind":"approval_required","text":"{\"status\":\"error\",\"kind\":\"approval_required\",\"error\":\"`refund` has not run: it waits for a person''s approval. Tell the user, and make the same call once they have decided.\",\"metadata\":{\"approval_id\":\"approval_01a2b441a07c9bf6558fa45156212033\"}}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320529,"nanos_since_epoch":531872747},"duration":{"secs":0,"nanos":34544019}}');
SELECT pg_catalog.setval('public.toolwright_records_serial_seq', 5, true);
ALTER TABLE ONLY public.toolwright_approvals
    ADD CONSTRAINT toolwright_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolwright_artifacts
    ADD CONSTRAINT toolwright_artifacts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolwright_records
    ADD CONSTRAINT toolwright_records_id_key UNIQUE (id);
CREATE INDEX toolwright_approvals_by_caller ON public.toolwright_approvals USING btree (caller_id);
CREATE INDEX toolwright_approvals_by_expiry ON public.toolwright_approvals USING btree (expires_at);
CREATE INDEX toolwright_approvals_by_fingerprint ON public.toolwright_approvals USING btree (fingerprint);
CREATE INDEX toolwright_artifacts_by_caller ON public.toolwright_artifacts USING btree (caller_id, created_at);
CREATE INDEX toolwright_artifacts_by_time ON public.toolwright_artifacts USING btree (created_at);
CREATE INDEX toolwright_records_by_caller ON public.toolwright_records USING btree (caller_id, started_at, serial);
CREATE INDEX toolwright_records_by_error ON public.toolwright_records USING btree (error_kind, started_at, serial) WHERE (error_kind IS NOT NULL);
CREATE INDEX toolwright_records_by_parent ON public.toolwright_records USING btree (parent_id, started_at, serial) WHERE (parent_id IS NOT NULL);
CREATE INDEX toolwright_records_by_session ON public.toolwright_records USING btree (session_id, started_at, serial);
CREATE INDEX toolwright_records_by_status ON public.toolwright_records USING btree (status, started_at, serial);
CREATE INDEX toolwright_records_by_time ON public.toolwright_records USING btree (started_at, serial);
CREATE INDEX toolwright_records_by_tool ON public.toolwright_records USING btree (tool, started_at, serial);

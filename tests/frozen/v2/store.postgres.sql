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
CREATE TABLE public.toolwright_keys (
    id text NOT NULL,
    holder text NOT NULL,
    expires_at bigint NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.toolwright_rates (
    id text NOT NULL,
    serial bigint NOT NULL,
    started_at bigint NOT NULL,
    expires_at bigint NOT NULL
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
    body text NOT NULL,
    tenant text
);
ALTER TABLE public.toolwright_records ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.toolwright_records_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public.toolwright_approvals VALUES ('approval_01a2ca5d97f3cfe60715a338f371d7ab', '67c82e1c15a67275628b7f2a5dfc80e0de9f2c5bc02ea6e6c88c5eb4905f12d2', 'user-7', 1798691461107833, 4952291461107833, '{"signed":{"decision":"approve","by":"supervisor","reason":null,"at":{"secs_since_epoch":1798691461,"nanos_since_epoch":120529173},"approval":["approval_01a2ca5d97f3cfe60715a338f371d7ab",{"secs_since_epoch":4952291461,"nanos_since_epoch":107833909}]}}', '{"id":"approval_01a2ca5d97f3cfe60715a338f371d7ab","fingerprint":"67c82e1c15a67275628b7f2a5dfc80e0de9f2c5bc02ea6e6c88c5eb4905f12d2","caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d97e8339f249c534a3d7a8f68","tool":"refund","arguments":"{\"order\":7}","resend":"{\"order\":7}","origin":{"channel":"direct","agent":null,"audience":"public"},"created_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":107833909},"expires_at":{"secs_since_epoch":4952291461,"nanos_since_epoch":107833909},"decision":null}');
INSERT INTO public.toolwright_artifacts VALUES ('art_01a2ca5d97f2745e396f96b60faaadb4', 'user-7', 1798691461106626, '{"id":"art_01a2ca5d97f2745e396f96b60faaadb4","name":"note.txt","media_type":"text/plain","size":3,"sha256":"a9f74d1ec36ebdeb2da3f6e5868090cd2a2d20b3dcca7b62f60304b1d3d9ef42","caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d97e8339f249c534a3d7a8f68","created_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":106626173}}', '\x746561');
INSERT INTO public.toolwright_format VALUES (2);
INSERT INTO public.toolwright_keys VALUES ('67449906de524708eb464f1f56c2056c2e841b6088a2a6eb8a5d54fc157a47bf', 'call_01a2ca5d97e84398425f2e044ddc3071', 4952377861105166, '\x7b22686f6c646572223a2263616c6c5f3031613263613564393765383433393834323566326530343464646333303731222c22617267756d656e7473223a2233636238323937353263666662306438383038303938376431356564393033643631613963623035333835373137666635353361646336633163626535643537222c22616c6976655f756e74696c223a6e756c6c2c226f7574636f6d65223a7b2274657874223a227b5c22776f72645c223a5c227465615c227d222c22737461747573223a2273756363657373222c22666f726d223a226a736f6e222c226572726f72223a6e756c6c2c22637574223a66616c73652c227061727473223a5b5d2c226b657074223a2274657874222c22686973746f72795f6b6579223a6e756c6c2c22617274696661637473223a5b5d7d7d');
INSERT INTO public.toolwright_rates VALUES ('80f88b8ac0e782b718e199c5b7e9ad35c673fd752368569a3d7427a0d6181318', 1, 1798691461101128, 4952291461101128);
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (1, 'call_01a2ca5d97e84398425f2e044ddc3071', 1798691461096270, 'user-7', 'session_01a2ca5d97e8339f249c534a3d7a8f68', 'echo', NULL, 'success', NULL, '{"id":"call_01a2ca5d97e84398425f2e044ddc3071","parent_id":null,"provider_call_id":null,"caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d97e8339f249c534a3d7a8f68","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"echo","arguments":"{\"word\":\"tea\"}","repairs":[],"status":"success","error_kind":null,"text":"{\"word\":\"tea\"}","attempts":1,"cached":false,"started_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":96270519},"duration":{"secs":0,"nanos":9579523}}', 'north');
INSERT INTO public.toolwright_records OVERRIDING SYSTEM VALUE VALUES (3, 'call_01a2ca5d97f38fad1bb940e30cabd269', 1798691461107566, 'user-7', 'session_01a2ca5d97e8339f249c534a3d7a8f68', 'refund', NULL, 'error', 'approval_required', '{"id":"call_01a2ca5d97f38fad1bb940e30cabd269","parent_id":null,"provider_call_id":null,"caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d97e8339f249c534a3d7a8f68","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\":7}","repairs":[],"approval_id":"approval_01a2ca5d97f3cfe60715a338f371d7ab","status":"error","error_kind":"approval_required","text":"{\"status\":\"error\",\"kind\":\"approval_required\",\"error\":\"`refund` has not run: it waits for a person''s approval. Tell the user, and make the same call once they have decided.\",\"metadata\":{\"approval_id\":\"approval_01a2ca5d97f3cfe60715a338f371d7ab\"}}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":107566460},"duration":{"secs":0,"nanos":11049169}}', 'north');
SELECT pg_catalog.setval('public.toolwright_records_serial_seq', 3, true);
ALTER TABLE ONLY public.toolwright_approvals
    ADD CONSTRAINT toolwright_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolwright_artifacts
    ADD CONSTRAINT toolwright_artifacts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolwright_keys
    ADD CONSTRAINT toolwright_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolwright_rates
    ADD CONSTRAINT toolwright_rates_pkey PRIMARY KEY (id, serial);
ALTER TABLE ONLY public.toolwright_records
    ADD CONSTRAINT toolwright_records_id_key UNIQUE (id);
CREATE INDEX toolwright_approvals_by_caller ON public.toolwright_approvals USING btree (caller_id);
CREATE INDEX toolwright_approvals_by_expiry ON public.toolwright_approvals USING btree (expires_at);
CREATE INDEX toolwright_approvals_by_fingerprint ON public.toolwright_approvals USING btree (fingerprint);
CREATE INDEX toolwright_artifacts_by_caller ON public.toolwright_artifacts USING btree (caller_id, created_at);
CREATE INDEX toolwright_artifacts_by_time ON public.toolwright_artifacts USING btree (created_at);
CREATE INDEX toolwright_keys_by_expiry ON public.toolwright_keys USING btree (expires_at);
CREATE INDEX toolwright_rates_by_expiry ON public.toolwright_rates USING btree (expires_at);
CREATE INDEX toolwright_records_by_caller ON public.toolwright_records USING btree (caller_id, started_at, serial);
CREATE INDEX toolwright_records_by_error ON public.toolwright_records USING btree (error_kind, started_at, serial) WHERE (error_kind IS NOT NULL);
CREATE INDEX toolwright_records_by_parent ON public.toolwright_records USING btree (parent_id, started_at, serial) WHERE (parent_id IS NOT NULL);
CREATE INDEX toolwright_records_by_session ON public.toolwright_records USING btree (session_id, started_at, serial);
CREATE INDEX toolwright_records_by_status ON public.toolwright_records USING btree (status, started_at, serial);
CREATE INDEX toolwright_records_by_time ON public.toolwright_records USING btree (started_at, serial);
CREATE INDEX toolwright_records_by_tool ON public.toolwright_records USING btree (tool, started_at, serial);

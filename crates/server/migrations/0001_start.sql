-- Every migration runs unchanged on SQLite and PostgreSQL, so columns are TEXT or BIGINT.
-- Times are milliseconds since 1970, in UTC. In a key or a filter, 0 and '' stand for "none".

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

INSERT INTO workspaces (id, name) VALUES ('first', 'Default');

CREATE TABLE projects (
    -- GitHub's id of the repository, which survives a change of name.
    id BIGINT PRIMARY KEY,
    -- Null while its installation is not signed in.
    workspace_id TEXT REFERENCES workspaces (id),
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    installation_id BIGINT NOT NULL,
    -- 0 while the App is suspended there, or removed.
    is_reachable BIGINT NOT NULL
);

CREATE TABLE defaults (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    project_id BIGINT NOT NULL,
    -- JSON: what to run, and where.
    content TEXT NOT NULL,
    PRIMARY KEY (workspace_id, project_id)
);

CREATE TABLE secrets (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    project_id BIGINT NOT NULL,
    environment TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: where it may go. The value opens only with the columns above and this one unchanged.
    origins TEXT NOT NULL,
    sealed_value TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, project_id, environment, name)
);

CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    project_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- SHA-256, which is enough for a key of 256 random bits.
    hash TEXT NOT NULL UNIQUE,
    -- JSON.
    scopes TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    event TEXT NOT NULL,
    payload TEXT NOT NULL,
    -- The repository and the thread, for events whose order matters.
    topic TEXT NOT NULL,
    -- In microseconds, since it orders them.
    received_at BIGINT NOT NULL,
    -- What was done about it, and why. Null until that is known.
    decision TEXT
);

CREATE INDEX deliveries_by_topic ON deliveries (topic, received_at);

-- How far GitHub's record of deliveries has been read.
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    time BIGINT NOT NULL
);

-- The commits that have been the head of a fork's pull request.
CREATE TABLE heads (
    topic TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    -- By GitHub's clock, a time at which it was the head.
    seen_at BIGINT NOT NULL,
    -- As in `deliveries`. GitHub's times are whole seconds, and this breaks their ties.
    received_at BIGINT NOT NULL
);

CREATE INDEX heads_by_topic ON heads (topic, seen_at);

-- The contents of cases, in base64, under their git ids.
CREATE TABLE blobs (
    project_id BIGINT NOT NULL REFERENCES projects (id),
    sha TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (project_id, sha)
);

CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id),
    -- What asked for it, such as `comment:123`. Each origin asks once.
    origin TEXT NOT NULL,
    -- The number of the pull request or issue that is answered.
    thread BIGINT NOT NULL,
    -- The commit whose check it counts towards.
    checked_commit TEXT NOT NULL,
    -- A login, `key:NAME`, `event:push` or `event:merge_queue`.
    asked_by TEXT NOT NULL,
    -- 1 where the sender had no right to ask.
    is_refusal BIGINT NOT NULL,
    -- JSON: a reply, or the commit and the files to test.
    content TEXT NOT NULL,
    -- JSON: what GitHub has been sent.
    published TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (project_id, origin)
);

CREATE INDEX requests_by_sender ON requests (project_id, asked_by, created_at);
CREATE INDEX requests_by_commit ON requests (project_id, checked_commit);
CREATE INDEX requests_by_thread ON requests (project_id, thread);
CREATE INDEX requests_by_time ON requests (created_at, id);

CREATE TABLE idempotency_keys (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    body_hash TEXT NOT NULL,
    request_id TEXT NOT NULL,
    PRIMARY KEY (workspace_id, name)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests (id),
    position BIGINT NOT NULL,
    -- The part of its page's address that cannot be guessed.
    page_token TEXT NOT NULL UNIQUE,
    -- JSON: the case, the target, the platforms and the scenarios.
    subject TEXT NOT NULL,
    -- Why it is to stop, once someone has said that it should.
    cancellation TEXT,
    started_at BIGINT,
    finished_at BIGINT,
    -- JSON, once it has finished.
    result TEXT,
    UNIQUE (request_id, position)
);

CREATE INDEX unfinished_runs ON runs (request_id) WHERE result IS NULL;

-- How long a scenario of each case took when it last passed or failed, for estimates.
CREATE TABLE durations (
    project_id BIGINT NOT NULL REFERENCES projects (id),
    file TEXT NOT NULL,
    milliseconds BIGINT NOT NULL,
    PRIMARY KEY (project_id, file)
);

CREATE TABLE checks (
    project_id BIGINT NOT NULL REFERENCES projects (id),
    commit_sha TEXT NOT NULL,
    -- JSON: what GitHub has been sent.
    published TEXT NOT NULL,
    PRIMARY KEY (project_id, commit_sha)
);

CREATE TABLE jobs (
    -- The job itself, in JSON. Asking for one that is waiting adds nothing.
    job TEXT PRIMARY KEY,
    lane TEXT NOT NULL,
    -- When a worker may take it: its turn, or the end of its lease. Null once it is set aside.
    due_at BIGINT,
    lease TEXT,
    -- Set when it is asked for while it runs.
    again_at BIGINT,
    -- Set, with no `due_at`, while it waits for the App to be let back into this project.
    awaits_project BIGINT,
    attempts BIGINT NOT NULL,
    last_error TEXT
);

CREATE INDEX jobs_by_turn ON jobs (lane, due_at);

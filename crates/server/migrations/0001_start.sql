-- Every migration runs unchanged on SQLite and PostgreSQL, so columns are TEXT or BIGINT.
-- Times are milliseconds since 1970, in UTC.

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
    installation_id BIGINT NOT NULL
);

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    event TEXT NOT NULL,
    payload TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    -- What was done about it, and why. Null until that is known.
    decision TEXT
);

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

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests (id),
    position BIGINT NOT NULL,
    -- The part of its page's address that cannot be guessed.
    page_token TEXT NOT NULL UNIQUE,
    -- JSON: the case, the target and the platforms.
    subject TEXT NOT NULL,
    started_at BIGINT,
    finished_at BIGINT,
    -- JSON, once it has finished.
    result TEXT,
    UNIQUE (request_id, position)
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
    attempts BIGINT NOT NULL,
    last_error TEXT
);

CREATE INDEX jobs_by_turn ON jobs (lane, due_at);

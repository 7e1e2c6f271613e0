-- Every migration runs unchanged on SQLite and PostgreSQL, so columns are TEXT or BIGINT.
-- Times are milliseconds since 1970, in UTC, and credits are in millionths.
-- In a key or a filter, 0 and '' stand for "none".

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- The role of someone who signs in with access to one of its repositories.
    join_as TEXT NOT NULL DEFAULT 'viewer',
    monthly_budget BIGINT,
    -- JSON, with its key sealed.
    model TEXT
);

INSERT INTO workspaces (id, name) VALUES ('first', 'Default');

CREATE TABLE members (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- In lower case.
    login TEXT NOT NULL,
    -- GitHub's id, which counts in place of the login from their first sign-in.
    person_id BIGINT NOT NULL,
    -- Empty for someone who was removed, and so may not join again by themselves.
    role TEXT NOT NULL,
    PRIMARY KEY (workspace_id, login)
);

CREATE INDEX members_by_person ON members (person_id);

CREATE TABLE sessions (
    -- SHA-256 of its cookie.
    hash TEXT PRIMARY KEY,
    -- 0 for the operator, who has come by a one-time link.
    person_id BIGINT NOT NULL,
    login TEXT NOT NULL,
    sealed_token TEXT NOT NULL,
    -- JSON: what GitHub showed them at `seen_at`.
    sight TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE setup_links (
    hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- The one App that was made in the dashboard.
CREATE TABLE github_app (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    sealed_registration TEXT NOT NULL
);

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    project_id BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    summary TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX audit_by_time ON audit (workspace_id, created_at, id);

CREATE TABLE installations (
    id BIGINT PRIMARY KEY,
    account TEXT NOT NULL,
    -- It stays when the installation is signed out, and so does the history.
    workspace_id TEXT REFERENCES workspaces (id),
    is_signed_in BIGINT NOT NULL,
    -- 1 once someone has signed it in or out. Until then it follows the operator's list of accounts.
    is_decided BIGINT NOT NULL DEFAULT 0,
    -- JSON: what GitHub last said of it. Null until it has been asked.
    details TEXT
);

CREATE TABLE projects (
    -- GitHub's id of the repository, which survives a change of name.
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    installation_id BIGINT NOT NULL REFERENCES installations (id),
    -- 0 while the App is suspended there, or removed.
    is_reachable BIGINT NOT NULL,
    shows_pictures BIGINT NOT NULL DEFAULT 1,
    has_answered_help BIGINT NOT NULL DEFAULT 0,
    -- The number of the pull request with a starting `proofrun.yml`.
    starter BIGINT NOT NULL DEFAULT 0,
    -- JSON: what its default branch last held.
    survey TEXT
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
    created_at BIGINT NOT NULL,
    last_used_at BIGINT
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
    decision TEXT,
    request_id TEXT NOT NULL DEFAULT '',
    installation_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    thread BIGINT NOT NULL,
    action TEXT NOT NULL,
    sender TEXT NOT NULL,
    -- The start of a comment.
    excerpt TEXT NOT NULL,
    -- `webhook`, `fetched` from GitHub's record, or `replayed`.
    route TEXT NOT NULL,
    replay_of TEXT NOT NULL
);

CREATE INDEX deliveries_by_time ON deliveries (received_at, id);
CREATE INDEX deliveries_by_project ON deliveries (project_id, received_at, id);
CREATE INDEX deliveries_by_thread ON deliveries (thread, received_at, id);
CREATE INDEX deliveries_by_event ON deliveries (event, received_at, id);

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
    -- A login, `key:NAME`, `event:push`, `event:merge_queue` or `event:operator`.
    asked_by TEXT NOT NULL,
    -- 1 where the sender had no right to ask.
    is_refusal BIGINT NOT NULL,
    -- JSON: a reply, or the commit and the files to test.
    content TEXT NOT NULL,
    -- JSON: what GitHub has been sent.
    published TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- It follows from the content and the runs, and is here to be filtered by.
    status TEXT NOT NULL,
    estimated_credits BIGINT NOT NULL,
    -- 1 for a review that no writer of a signed-in account has asked for.
    is_guests BIGINT NOT NULL,
    UNIQUE (project_id, origin)
);

CREATE INDEX requests_by_sender ON requests (project_id, LOWER(asked_by), created_at, id);
CREATE INDEX requests_by_commit ON requests (project_id, checked_commit);
CREATE INDEX requests_by_thread ON requests (project_id, thread);
CREATE INDEX requests_by_project ON requests (project_id, created_at, id);
-- Its last columns let the other filters pass over a request without reading it.
CREATE INDEX requests_by_status ON requests (status, created_at, id, project_id, thread, asked_by);
CREATE INDEX guests_requests ON requests (created_at) WHERE is_guests = 1;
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
    -- As `page_token`, for the one picture that a comment may show.
    picture_token TEXT NOT NULL UNIQUE,
    -- These let lists be made without reading a request or a result.
    project_id BIGINT NOT NULL,
    file TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued',
    is_flaky BIGINT NOT NULL DEFAULT 0,
    duration_ms BIGINT NOT NULL DEFAULT 0,
    scenarios_done BIGINT NOT NULL DEFAULT 0,
    -- JSON: what a model has done and cost in it.
    account TEXT NOT NULL DEFAULT '{}',
    UNIQUE (request_id, position)
);

CREATE INDEX runs_by_time ON runs (created_at, id);
CREATE INDEX runs_by_project ON runs (project_id, created_at, id);
CREATE INDEX runs_by_case ON runs (project_id, file, created_at, id);
CREATE INDEX runs_by_status ON runs (status, created_at, id, project_id, file);

CREATE INDEX unfinished_runs ON runs (request_id) WHERE result IS NULL;

CREATE TABLE cases (
    -- It follows from the project and the file.
    id TEXT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id),
    file TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: its headings and steps on the default branch. Null where it is not there.
    sections TEXT,
    -- JSON: how its last runs went. The columns below follow from it.
    recent TEXT NOT NULL DEFAULT '[]',
    flaky_per_thousand BIGINT NOT NULL DEFAULT 0,
    usual_ms BIGINT NOT NULL DEFAULT 0,
    usual_scenario_ms BIGINT NOT NULL DEFAULT 0,
    last_run_at BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX cases_by_project ON cases (project_id);

-- Entries are only ever added.
CREATE TABLE ledger (
    -- What is charged for, so that nothing is charged twice.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    project_id BIGINT NOT NULL,
    request_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    credits BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX ledger_by_time ON ledger (workspace_id, created_at, id);

-- The ledger's sums, which change in the transaction that adds an entry.
CREATE TABLE daily_use (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- Such as 2031-03-09.
    day TEXT NOT NULL,
    project_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, day, project_id, kind)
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

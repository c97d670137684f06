// The API's replies, as far as the dashboard reads them. Only the type checker loads this file.

type Level = "user" | "group" | "table" | "namespace" | "server";
type Names = Partial<Record<Level, string>>;

interface Rate {
    type: string;
    amount: number;
    per?: string | null;
}

interface Limit {
    amount: number;
    per?: string;
    burst?: number;
    scope?: string;
    window?: string;
    queue_ms?: number;
    fair?: string;
    reduce?: { signal: string; at: number; to: number; clear?: number };
    until?: string;
    replace?: boolean;
}

type Limits = Record<string, Limit[]>;

interface Quota {
    subject: string;
    revision: number;
    bypass: boolean;
    limits: Limits;
    shadow?: Limits;
    override?: { limits: Limits; until: string; replace: boolean };
    plan?: string;
    weight?: number;
    warnings?: string[];
    impact?: Impact[];
    impact_count?: number;
    impact_notes?: string[];
}

interface Impact extends Rate {
    name: string;
    layer: string;
    busiest: number;
    periods_over: number;
    estimate: boolean;
}

/** Which nodes a reply leaves out. `isLocal` is the page's own mark. */
interface Coverage {
    unavailable?: string[];
    isLocal?: boolean;
}

interface Bucket extends Rate {
    subject: string;
    holder: string | null;
    server: string | null;
    layer: string;
    burst: number;
    balance: number;
    refusals: number;
    reduction?: boolean;
    dormant?: boolean;
    scope: string;
    overflow?: boolean;
    shares?: number;
    node?: string;
    source?: string;
}

interface Page {
    next: string | null;
}

interface QuotaPage extends Page {
    quotas: Quota[];
}

interface UsagePage extends Page, Coverage {
    usage: Bucket[];
}

interface AuditPage extends Page {
    entries: AuditEntry[];
    revisions?: RevisionSummary[];
}

interface RevisionSummary {
    revision: number;
    change_count: number;
    undone_in?: number;
    ended?: boolean;
}

interface Verification {
    ok: boolean | null;
    verified?: string;
    entries?: number;
    revision?: number;
    reason?: string;
    rewound?: { head: string; revision: number };
}

interface Change {
    subject: string;
    layer: string;
    type: string;
    before: unknown;
    after: unknown;
}

interface AuditEntry extends Change {
    revision: number;
    time: string;
    actor: string;
    comment: string | null;
}

interface Reverted {
    changes: Change[];
    change_count: number;
    revision: number | null;
    warnings: string[];
}

interface Talker {
    name: string;
    total: number;
    peak_per_sec: number;
    rate_per_min: number;
    refused: number;
    max_error: number;
    exempt?: boolean;
}

interface Top extends Coverage {
    top: Talker[];
    by: Level;
    type: string;
    since: string;
    max_error: number;
}

interface Quote extends Rate {
    subject: string;
    remaining: number;
}

interface Explained extends Quote {
    layer: string;
    burst?: number;
    until?: string;
    reduction?: boolean;
    reduced?: { signal: string; value: number };
    level: Level;
    held_by?: string;
    scope?: string;
    window?: string;
    reason?: string;
    fair?: string;
    share?: number;
    shares?: number;
    node?: string;
    wait_ms?: number;
    blocked?: boolean;
    detail?: string;
    by?: string;
}

interface Answer {
    allowed: boolean;
    reason?: string;
    retry_after_ms?: number;
    delay_ms?: number;
    message?: string;
    limit?: Quote;
    shadow?: Quote | { reason: string };
    reduced?: { signal: string; value: number };
    exceeded?: boolean;
    degraded?: boolean;
}

interface Explanation extends Coverage {
    limits: Explained[];
    passed_over: Explained[];
    enforcement: string;
    answer?: Answer;
    withheld?: Level[];
    refused_on?: string[];
    admitted_on?: string[];
}

interface Signal {
    name: string;
    value: number;
    readings: { source: string | null; value: number; age_ms: number }[];
    reduces: { subject: string; layer: string; type: string; per: string }[];
    reduces_total: number;
}

interface Status {
    version: string;
    role: string;
    revision: number;
    now: string;
    primary?: { url: string | null; in_touch: boolean; error: string | null };
    node_id: string;
    epoch: number;
    time_zone: string;
    fenced?: string | null;
    clock_skew_ms?: number;
    audit: Verification;
    audit_head: string | null;
    history?: { error: string | null };
    etcd?: { up: boolean; error: string | null; acknowledged_revision: number };
    redis?: { up: boolean; error: string | null; clock_skew_ms: number };
    last_reload: { error: string | null; skipped_rows: number; first_skipped: string | null };
}

interface Identity {
    name: string;
    role: string;
    scope: string[] | null;
    time_zone: string;
}

interface Nodes {
    nodes: Follower[];
    refused: string | null;
}

interface Follower {
    id: string;
    online: boolean;
    revision: number;
    lag: number;
    stopped: boolean;
    counted: boolean;
    clock_skew_ms: number;
    url: string | null;
    error: string | null;
}

interface Deletion {
    time: string;
    subject: string;
    nodes: Record<string, string>;
}

interface Gap {
    node: string;
    reason: string;
    from: string;
    to: string;
}

/** What a reply from the history covers. */
interface Extent extends Page, Coverage {
    from: string;
    since: string;
    missing: Gap[];
}

interface Totals {
    name: string;
    start: string;
    reads: number;
    writes: number;
    read_bytes: number;
    write_bytes: number;
    handler_ms: number;
    refused: number;
    peak_per_sec: number;
}

interface Refusal {
    start: string;
    user: string | null;
    reason: string;
    shadow: boolean;
    count: number;
    limit: (Rate & { subject: string }) | null;
}

interface Suggestion {
    type: string;
    limit: { amount: number; per: string; window: string };
    evidence: { from: string; holders: number; median: number; p95: number; busiest: number };
    over: { name: string; busiest: number }[];
    over_count: number;
}

interface Suggestions {
    suggestions: Suggestion[];
    notes: string[];
}

interface Settings {
    enforcement: string;
    exceed: boolean;
    exceed_reserve_percent: number;
    exempt_namespaces: string[];
    revision: number;
    warnings?: string[];
}

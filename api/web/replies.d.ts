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
    warnings?: string[];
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
    overflow?: boolean;
}

interface Page {
    next: string | null;
}

interface QuotaPage extends Page {
    quotas: Quota[];
}

interface UsagePage extends Page {
    usage: Bucket[];
}

interface AuditPage extends Page {
    entries: AuditEntry[];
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
    refused: number;
    max_error: number;
}

interface Top {
    top: Talker[];
    by: Level;
    type: string;
    since: string;
    max_error: number;
    unavailable?: string[];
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

interface Explanation {
    limits: Explained[];
    passed_over: Explained[];
    answer: Answer;
}

interface Signal {
    name: string;
    value: number;
    readings: { source: string | null; value: number; age_ms: number }[];
    reduces: { subject: string; type: string; per: string }[];
    reduces_total: number;
}

interface Status {
    version: string;
    role: string;
    revision: number;
    now: string;
    primary?: { url: string | null; in_touch: boolean; error: string | null };
    redis?: { up: boolean; error: string | null };
    last_reload: { error: string | null; skipped_rows: number; first_skipped: string | null };
}

interface Identity {
    name: string;
    role: string;
    scope: string[] | null;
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
    url: string | null;
    error: string | null;
}

interface Deletion {
    time: string;
    subject: string;
    nodes: Record<string, string>;
}

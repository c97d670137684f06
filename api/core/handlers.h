/* The handlers that the route table names. Each is in the file of its resource. */
#ifndef API_CORE_HANDLERS_H
#define API_CORE_HANDLERS_H

#include "api/core/request.h"

handler_fn handle_check, handle_settle, handle_auth;
handler_fn handle_put_signal, handle_get_signals;
handler_fn handle_explain, handle_top, handle_metrics;
handler_fn handle_history, handle_refusals, handle_history_part, handle_refusals_part;
handler_fn handle_suggest;
handler_fn handle_list_quotas, handle_get_quota;
handler_fn handle_put_quota, handle_patch_quota, handle_delete_quota;
handler_fn handle_get_settings, handle_patch_settings;
handler_fn handle_get_usage, handle_delete_usage;
handler_fn handle_audit, handle_audit_verify, handle_revert;
handler_fn handle_import, handle_export;
handler_fn handle_list_nodes, handle_delete_node, handle_list_deletions;
handler_fn handle_join, handle_push, handle_top_part, handle_usage_part, handle_explain_part;
handler_fn handle_status, handle_health, handle_ready, handle_clock;
handler_fn handle_openapi, handle_whoami;
handler_fn handle_dashboard, handle_dashboard_file;

#endif

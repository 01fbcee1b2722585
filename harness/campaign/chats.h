/* Real prompts, ours and the user's. A set of them is a JSON list of chats, and a chat is a list of
 * messages with a role and a content, of which the last is the user's. */
#pragma once

#include "harness/base/json.h"
#include "harness/base/text.h"

#define CHATS_USUAL_CONTENT "mixed"

enum { CHATS_MOST = 10000, CHATS_MOST_BYTES = 16 << 20 };

/* Text with a prompt on each line or between lines of "---"; or JSON or JSONL. Errors never quote a
 * prompt. */
cJSON *chats_read(TextReader *reader, GError **error);
/* For one of settings_contents. */
cJSON *chats_builtin(const char *content);

/* Of all its messages' texts. */
double chat_bytes(const cJSON *chat);
/* How many bytes of text come before it starts to quote one of the chats, which may be NULL. */
size_t chats_unquoted_length(const cJSON *chats, const char *text);

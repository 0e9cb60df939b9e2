#include "engine/formats/metadata/json.h"

#include "engine/formats/metadata/units.h"

#include <pthread.h>

/* Every parse writes to a global of cJSON's. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

/* The thread that held it is not in the child. */
static void free_lock_in_child(void) {
    pthread_mutex_init(&parser_lock, NULL);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_lock_in_child);
}

cJSON *gp_json_parse(const char *text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&parser_lock);
    cJSON *root = cJSON_Parse(text);
    pthread_mutex_unlock(&parser_lock);
    return root;
}

double gp_member_number(const cJSON *object, const char *key) {
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    if (cJSON_IsString(member))
        return gp_decimal(member->valuestring);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

const char *gp_member_string(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

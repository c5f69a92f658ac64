struct shelf;

struct shelf *shelf_new(int room);
int shelf_put(struct shelf *shelf, int weight);
int shelf_count(const struct shelf *shelf);
int shelf_load(const struct shelf *shelf);
int shelf_last(const struct shelf *shelf);
char *shelf_label(const struct shelf *shelf);
void shelf_free(struct shelf *shelf);

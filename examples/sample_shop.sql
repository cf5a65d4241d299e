-- Sample data: every figure is made up.
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price REAL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, product_id INTEGER REFERENCES products (id), units INTEGER, day TEXT);

INSERT INTO products VALUES (1, 'Kettle', 34.5), (2, 'Teapot', 22), (3, 'Mug', 6.5), (4, 'Strainer', 4);
INSERT INTO orders (product_id, units, day) VALUES
    (1, 3, '2026-02-02'), (3, 18, '2026-02-09'), (2, 5, '2026-02-16'), (4, 30, '2026-02-23'),
    (1, 2, '2026-03-02'), (3, 24, '2026-03-09'), (2, 7, '2026-03-16'), (1, 6, '2026-03-16'),
    (3, 15, '2026-03-23'), (1, 1, '2026-03-30');
